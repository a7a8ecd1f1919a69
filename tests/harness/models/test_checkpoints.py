import json

import pytest

from witbench.harness.errors import UserError
from witbench.harness.models import hub
from witbench.harness.models.checkpoints import find_checkpoint


@pytest.fixture
def adapter_on(save_model, save_adapter):
    def save(base):
        config = save_adapter("lora", save_model()) / "adapter_config.json"
        stored = json.loads(config.read_text())
        config.write_text(json.dumps(stored | {"base_model_name_or_path": str(base)}))

    return save


def test_a_base_may_have_an_old_hub_id(adapter_on, home, monkeypatch):
    adapter_on("gpt2")
    served = {"openai-community/gpt2": home / "checkpoints" / "tiny"}
    monkeypatch.setattr(hub, "_download", lambda name, revision: served[name])
    assert find_checkpoint("lora").base.name == "openai-community/gpt2"


def test_an_adapter_is_not_its_own_base(adapter_on, home):
    adapter_on(home / "checkpoints" / "lora")
    with pytest.raises(UserError, match="does not name its base"):
        find_checkpoint("lora")


def test_a_trainers_folder_names_its_checkpoints(save_model):
    save_model("run/checkpoint-500")
    with pytest.raises(UserError, match="inside it: checkpoint-500"):
        find_checkpoint("run")

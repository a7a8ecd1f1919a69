"""Two processes against one. They are forked, which spares each the import of torch."""

import multiprocessing
import os
import socket
import sys
from pathlib import Path

import pytest
import torch
from accelerate import DistributedType, PartialState
from accelerate.commands import launch
from safetensors.torch import load_file
from torch.distributed.tensor import DTensor

from witbench.finetune.training import fitting, launching
from witbench.harness.commands.cli import main
from witbench.harness.data.puns import select_puns
from witbench.harness.models.hub import weight_files
from witbench.harness.models.manifest import load_manifest

FSDP = Path(fitting.__file__).parents[1] / "assets" / "fsdp.yaml"
WHOLE, SHARDED = 8, 9


def options(*settings):
    return [word for setting in settings for word in ("--set", setting)]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def die_after_step_3():
    """The status tells whether the weights were sharded."""

    def die(self, args, state, control, model, **_):
        if state.global_step == 3:
            os._exit(SHARDED if isinstance(next(model.parameters()), DTensor) else WHOLE)

    fitting._Progress.on_step_begin = die


@pytest.fixture
def in_two(home):
    """Runs `witbench` as torchrun does. Gives each process's status and all that it printed."""

    def one(rank, port, arguments, prepare):
        place = {"RANK": rank, "LOCAL_RANK": rank, "WORLD_SIZE": 2, "MASTER_PORT": port}
        os.environ.update({name: str(value) for name, value in place.items()})
        os.environ.update(MASTER_ADDR="127.0.0.1", OMP_NUM_THREADS="1", GLOO_SOCKET_IFNAME="lo")
        # A fork has none of the threads of its parent's pools, and would wait for them.
        os.environ["TOKENIZERS_PARALLELISM"] = "false"
        torch.set_num_threads(1)
        PartialState._reset_state()
        sys.stdout = sys.stderr = (home / f"{rank}.txt").open("w")
        for change in prepare:
            change()
        sys.exit(main([str(argument) for argument in arguments]))

    def run(*arguments, prepare=()):
        port, fork = free_port(), multiprocessing.get_context("fork")
        both = [fork.Process(target=one, args=(n, port, arguments, prepare)) for n in (0, 1)]
        for process in both:
            process.start()
        for process in both:
            process.join(300)
            process.kill()
        return [(p.exitcode, (home / f"{n}.txt").read_text()) for n, p in enumerate(both)]

    return run


@pytest.fixture
def recipe(save_model, made_up_jokes):
    """Two epochs whose last batches, of training and of validation, leave a process idle."""
    save_model()
    sizes = ["max_examples=35", "max_validation=9", "batch_size=8", "micro_batch=4", "epochs=2"]
    rest = ["learning_rate=0.003", "dtype=float32", "evaluations_per_epoch=3"]
    rest += ["keep_checkpoints=true"]
    return [
        "train",
        "mistral-lora",
        "--base",
        "tiny",
        "--data",
        made_up_jokes,
        *options(*sizes, *rest),
    ]


@pytest.fixture
def assert_alike(home):
    def check(first, second):
        folders = [home / "checkpoints" / name for name in (first, second)]
        one, two = (load_manifest(folder).outcome for folder in folders)
        assert two["validation_loss"] == pytest.approx(one["validation_loss"], abs=2e-4)
        weights = [load_file(*weight_files(folder)) for folder in folders]
        torch.testing.assert_close(*weights, atol=1e-4, rtol=0)

    return check


def test_two_processes_resume_and_reach_the_weights_of_one(
    witbench, in_two, recipe, assert_alike, home
):
    assert witbench(*recipe, "--name", "one")[0] == 0
    assert in_two(*recipe, "--name", "two", prepare=[die_after_step_3])[0][0] == WHOLE
    (status, said), second = in_two(*recipe, "--name", "two")
    assert (status, second) == (0, (0, "")), said
    assert "Resuming from step 2" in said
    for step in ("", "checkpoint-2", "checkpoint-6"):
        assert_alike(f"one/{step}", f"two/{step}")
    assert {path.name for path in (home / "checkpoints").iterdir()} == {"tiny", "one", "two"}


def test_the_fsdp_configuration_reaches_the_weights_of_one_process(
    witbench, in_two, recipe, assert_alike, evaluate
):
    def shard_on_the_cpu():
        """Accelerate shards only where it believes that there are GPUs."""
        line = ["--config_file", FSDP, "--num_processes", 2, "--main_process_port", free_port()]
        given = launch.launch_command_parser().parse_args([*map(str, line), "witbench"])
        environment = launch.prepare_multi_gpu_env(launch._validate_launch_command(given)[0])
        os.environ.update(environment)
        check = launching._check_sharding
        launching._check_sharding = lambda *given, gpus: check(*given, gpus=2)
        torch.distributed.init_process_group("gloo")
        PartialState._prepare_backend = lambda *_, **__: ("gloo", DistributedType.MULTI_GPU)
        PartialState.set_device = lambda self: setattr(self, "device", torch.device("cpu"))

    recipe[1] = "mistral-full"
    assert witbench(*recipe, "--name", "one")[0] == 0
    killed = in_two(*recipe, "--name", "two", prepare=[shard_on_the_cpu, die_after_step_3])
    assert killed[0][0] == SHARDED
    results = in_two(*recipe, "--name", "two", prepare=[shard_on_the_cpu])
    assert [status for status, _ in results] == [0, 0], results[0][1]
    for step in ("", "checkpoint-6"):
        assert_alike(f"one/{step}", f"two/{step}")
    assert evaluate("local/two", limit=1, max_tokens=1).status == "success"


def test_two_processes_take_the_three_steps_in_turn(in_two, save_seq2seq, write_csv, home):
    save_seq2seq("tiny")
    rows = [
        {"en": p.source, "fr": p.references[0], "location": p.location, "interpretation": "x / y"}
        for p in select_puns("starter-train", None, "fr").puns[:16]
    ]
    changes = options("max_steps=1", "batch_size=4", "max_target_tokens=40")
    results = in_two("train", "t5-3step", "--base", "tiny", "--data", write_csv(rows), *changes)
    assert [status for status, _ in results] == [0, 0], results[0][1]
    (folder,) = (home / "checkpoints").glob("tiny-*")
    assert [step["steps"] for step in load_manifest(folder).outcome.values()] == [1, 1, 1]


def test_an_error_is_told_once_and_ends_every_process(in_two, recipe):
    (status, said), second = in_two(*recipe, "--name", "tiny")
    assert (status, second) == (2, (0, ""))
    assert "exists" in said


@pytest.mark.parametrize(
    ("arguments", "environment", "cause"),
    [
        (["rankgen"], {}, "trains in one process"),
        (["success-heads"], {}, "trains in one process"),
        (["mistral-lora"], {"WORLD_SIZE": "3"}, "does not divide among 3"),
        (["mistral-lora"], {"ACCELERATE_USE_FSDP": "true"}, "with `rank=0`"),
        (["mistral-full", "--set", "device=cpu"], {"ACCELERATE_USE_FSDP": "true"}, "two GPUs"),
        (["mistral-full"], {"ACCELERATE_USE_DEEPSPEED": "true"}, "parallelism or FSDP"),
        (["mistral-full"], {"ACCELERATE_MIXED_PRECISION": "fp16"}, "`dtype` decides"),
    ],
)
def test_what_cannot_be_shared_is_refused(witbench, monkeypatch, arguments, environment, cause):
    for name, value in {"RANK": "0", "WORLD_SIZE": "2", **environment}.items():
        monkeypatch.setenv(name, value)
    status, _, errors = witbench("train", *arguments)
    assert status == 2
    assert cause in errors


@pytest.mark.skipif(not os.environ.get("WITBENCH_TEST_LAUNCHERS"), reason="slow: opt in")
@pytest.mark.parametrize(
    "launcher",
    [
        "torchrun --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {} --no-python",
        "accelerate launch --multi_gpu --num_processes 2 --main_process_port {} --no_python",
    ],
)
def test_the_real_launchers(witbench, command, recipe, assert_alike, launcher):
    assert witbench(*recipe, "--name", "one")[0] == 0
    program = Path(sys.executable).with_name("witbench")
    done = command(*launcher.format(free_port()).split(), program, *recipe, "--name", "two")
    assert done.returncode == 0, done.stdout
    assert_alike("one", "two")

# Makes all of results/ from the small recipes. Run it with `make results`, or on a CPU
# with `OMP_NUM_THREADS=1 make -j2 results`, which is faster.
#
# It resumes: a finished checkpoint is kept, training goes on from its last saved state, and
# `witbench run` generates only what is missing. Tables are made again when the code changes.

HERE := $(dir $(lastword $(MAKEFILE_LIST)))
CODE := $(shell find $(addprefix $(HERE),harness scorers systems tasks finetune) -type f ! -name '*.pyc')
MADE := build/results

SUITES := controls punchline-small ppo-small wordplay-small topical-small funlms-table5-small \
	funlms-table6-small
CALIBRATIONS := calibration-punchline calibration-open-joke calibration-topical

# PunEval states no licence, so it is not fetched. results/trust.md gives the file's layout.
PUNEVAL := $(wildcard $(WITBENCH_DATA)/puneval/ratings.csv)
CALIBRATIONS += $(if $(PUNEVAL),calibration-puneval)

all: $(addprefix $(MADE)/,$(SUITES) funlms-table4-small identifiers $(CALIBRATIONS))

# Training keeps away from the test split of each corpus that is present, so all come first.
$(MADE)/corpora:
	witbench data fetch colbert puns semeval2017 fun koziev cleancomedy-gold cleancomedy-gold-ru
	mkdir -p $(MADE) && touch $@

# Checkpoints

SMALL := witbench train --size small
RANKERS := minilm-rankgen $(addprefix minilm-rankgen-,inbook generative reward none)
HARD := bert-identifier-small-hard-negatives
IDENTIFIERS := tree-identifier-small cnn-identifier-small bert-identifier-small $(HARD)

checkpoints/smollm-lora: | $(MADE)/corpora
	$(SMALL) mistral-lora
checkpoints/t5-small-direct: | $(MADE)/corpora
	$(SMALL) mt5-direct
checkpoints/t5-small-3step: | $(MADE)/corpora
	$(SMALL) t5-3step
checkpoints/t5-small-3step-unprefixed: | $(MADE)/corpora
	$(SMALL) mt5-3step
checkpoints/smollm-ru-table10: | data/ru-topics.csv
	$(SMALL) saiga-mistral --data data/ru-topics.csv
checkpoints/smollm-ru-table11: | data/ru-topics.csv
	$(SMALL) saiga-gemma --data data/ru-topics.csv
checkpoints/smollm-ru-table12: | data/ru-topics.csv
	$(SMALL) ruadapt-saiga2 --data data/ru-topics.csv
checkpoints/minilm-rankgen: | $(MADE)/corpora
	$(SMALL) rankgen
checkpoints/minilm-rankgen-%: | $(MADE)/corpora
	$(SMALL) rankgen --set loss=$*
checkpoints/%-identifier-small: | $(MADE)/corpora
	$(SMALL) $*-identifier
checkpoints/$(HARD): | $(MADE)/corpora
	$(SMALL) bert-identifier --set hard_negatives=true
checkpoints/gpt2-jokes-small: | $(MADE)/corpora
	$(SMALL) gpt2-jokes
checkpoints/gpt2-ppo-small: | checkpoints/gpt2-jokes-small checkpoints/bert-identifier-small
	$(SMALL) gpt2-ppo
checkpoints/gpt2-ppo-small-$(HARD): | checkpoints/gpt2-jokes-small checkpoints/$(HARD)
	$(SMALL) gpt2-ppo --set reward=$(HARD)

# Russian jokes with topics

ENCODER := --encoder sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2

data/ru-curated.csv: | $(MADE)/corpora
	witbench data curate koziev fun --language ru --limit 12000 $(ENCODER) \
		--skip toxicity,sensitive --output $@
data/ru-topic-table.csv: | data/ru-curated.csv
	witbench data topics data/ru-curated.csv --table $@ $(ENCODER)
data/ru-topics.csv: | data/ru-topic-table.csv
	witbench data topics data/ru-curated.csv --table data/ru-topic-table.csv --apply --output $@

# Boards and tables

$(MADE)/punchline-small: checkpoints/smollm-lora
$(MADE)/wordplay-small: $(addprefix checkpoints/t5-small-,direct 3step 3step-unprefixed)
$(MADE)/topical-small: checkpoints/smollm-ru-table10
$(MADE)/funlms-table6-small: $(addprefix checkpoints/smollm-ru-table,10 11 12)
$(MADE)/funlms-table5-small: checkpoints/smollm-lora checkpoints/minilm-rankgen
$(MADE)/ppo-small: results/ppo-small-paper-reward.png results/ppo-small-hard-reward.png

results/ppo-small-paper-reward.png: checkpoints/gpt2-ppo-small
results/ppo-small-hard-reward.png: checkpoints/gpt2-ppo-small-$(HARD)
results/%.png:
	mkdir -p results && cp $</ppo.png $@

$(addprefix $(MADE)/,$(SUITES)): $(CODE) | $(MADE)/corpora
	witbench run $(@F) --details
	touch $@

$(MADE)/funlms-table4-small: $(addprefix checkpoints/,$(RANKERS)) $(CODE)
	witbench rankers $(RANKERS) sentence-transformers/all-MiniLM-L6-v2 --data colbert \
		--negatives HuggingFaceTB/SmolLM2-135M --name $(@F)
	touch $@

$(MADE)/identifiers: $(addprefix checkpoints/,$(IDENTIFIERS)) $(CODE)
	witbench identifiers $(IDENTIFIERS) built-in
	touch $@

calibration-punchline := cleancomedy-gold --task punchline
calibration-open-joke := cleancomedy-gold --scorers wit,success,identifier_rate,funniness
calibration-topical := cleancomedy-gold-ru
calibration-puneval := $(PUNEVAL) --scale 1-5 --scorers wit,success --controls 100

$(MADE)/calibration-%: $(CODE) | $(MADE)/corpora
	witbench calibrate --ratings $(calibration-$*) --name $(@F)
	touch $@

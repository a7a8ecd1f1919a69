"""Fine-tuning language models that write jokes."""

"""Fine-tuning pun translators."""

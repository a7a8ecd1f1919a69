"""Training and comparing RankGen encoders."""

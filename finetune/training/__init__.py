"""What all trainers share: data, the loop, processes and saving."""

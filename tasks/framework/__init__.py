"""What all stages share: names, the work directory, shards and options."""

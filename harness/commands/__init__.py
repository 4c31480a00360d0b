"""What each command does, by putting the stages together."""

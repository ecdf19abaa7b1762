"""What a conversation holds in mind from one turn to the next."""

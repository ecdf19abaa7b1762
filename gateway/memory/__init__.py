"""What the box remembers: facts, notes, documents and cases."""

"""Answers from the archive, the patrol and the handbook. None of these changes anything."""

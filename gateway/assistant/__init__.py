"""Questions in Chinese and English, answered from the archive and the memory."""

"""Words on the screen: which fonts draw them, how they wrap, and which cannot be drawn."""

"""People's choices between two answers, and whether a judge has been shown to share them."""

"""Getting labels from people: on sheets, or in rounds on the labelling page."""

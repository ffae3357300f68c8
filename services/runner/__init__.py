"""Gets each row its answer: from the target, the cache or a recording."""

"""Each model API's stream of events, folded into the reply that it gives without streaming."""

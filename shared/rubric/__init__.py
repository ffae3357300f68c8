"""What the judge is asked, how its reply is read, and whom it may judge."""

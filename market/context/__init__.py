"""What the outside world had said by a given time: company news and the economic calendar."""

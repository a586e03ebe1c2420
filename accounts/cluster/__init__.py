"""What the processes of one installation know of each other, through the database."""

"""Animal Olympics for people: its text, its picture and its dialogue."""

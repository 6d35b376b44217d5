"""Who is who across ceiling cameras, and how many people there are."""

"""One file for each operation. Those whose names start with _ hold what a family shares."""

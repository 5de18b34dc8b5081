"""Which files in a folder are mousesim's, and how one result takes another's place."""

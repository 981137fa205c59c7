"""The Monitor: one camera over time, with lasting ids and places on the ground."""

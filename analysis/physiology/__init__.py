"""From a recorder's file to startle and skin conductance scores for each trial."""

"""The fault suite: plants real faults in simulated jobs and scores the causes that are named."""

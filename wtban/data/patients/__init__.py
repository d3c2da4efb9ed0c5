"""Finding which samples are of one patient, without being asked."""

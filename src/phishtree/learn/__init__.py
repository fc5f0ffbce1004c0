"""Learning: the training set and folds that all learners share, and one package for each way to grow trees."""

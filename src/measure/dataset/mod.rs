//! Published runs with their hardware, source and credit.

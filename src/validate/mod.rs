//! Predictions against runs: errors per band, and the gate.

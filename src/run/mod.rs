//! What both fronts share.

//! Clusters that are far away, throttled or busy. Requests are counted here, and timed in the benchmarks.

mod connections;
mod hot_objects;
mod pace;

//! Locks that outlast a panic elsewhere. Each guards plain data that is whole between statements.

use std::sync::{LockResult, Mutex, MutexGuard, PoisonError};

pub fn unpoisoned<T>(result: LockResult<T>) -> T {
    result.unwrap_or_else(PoisonError::into_inner)
}

pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    unpoisoned(mutex.lock())
}

//! A set of numbers, whose size follows its gaps and not its members.

use std::ops::Range;

/// Ascending, with a gap between each two.
#[derive(Default)]
pub struct Runs(Box<[Range<u32>]>);

impl Runs {
    pub fn contains(&self, number: u32) -> bool {
        let at = self.0.partition_point(|run| run.end <= number);
        self.0.get(at).is_some_and(|run| run.start <= number)
    }

    pub fn count(&self) -> usize {
        self.0.iter().map(ExactSizeIterator::len).sum()
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&*self.0)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Range<u32>> {
        self.0.iter().cloned()
    }
}

impl FromIterator<Range<u32>> for Runs {
    fn from_iter<I: IntoIterator<Item = Range<u32>>>(runs: I) -> Self {
        let mut runs = Vec::from_iter(runs);
        runs.sort_by_key(|run| run.start);
        runs.dedup_by(|run, earlier| {
            let touches = run.start <= earlier.end;
            if touches {
                earlier.end = earlier.end.max(run.end);
            }
            touches
        });
        Self(runs.into())
    }
}

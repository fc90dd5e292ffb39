//! Bad input, tied to the argument that holds it.

use std::fmt;

use serde::de::DeserializeOwned;
use serde_json::Value;

/// Nobody reads more, so the search for them may end there.
pub const MOST_PROBLEMS: usize = 100;

/// Why a piece of text is not a valid value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(pub String);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Segment {
    Name(String),
    Index(usize),
}

/// Where an argument is, such as `step[1].kinds[0]`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Place(pub Vec<Segment>);

impl Place {
    pub fn name(&self, name: &str) -> Self {
        self.then(Segment::Name(name.to_owned()))
    }

    pub fn index(&self, index: usize) -> Self {
        self.then(Segment::Index(index))
    }

    fn then(&self, segment: Segment) -> Self {
        Self(self.0.iter().cloned().chain([segment]).collect())
    }

    pub fn problem(&self, message: impl Into<String>) -> Problem {
        Problem {
            place: self.clone(),
            message: message.into(),
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, segment) in self.0.iter().enumerate() {
            match segment {
                Segment::Name(name) if position == 0 => write!(f, "{name}")?,
                Segment::Name(name) => write!(f, ".{name}")?,
                Segment::Index(index) => write!(f, "[{index}]")?,
            }
        }
        Ok(())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}: {message}")]
pub struct Problem {
    pub place: Place,
    pub message: String,
}

/// Reads arguments from an object, and reports every bad one rather than only the first.
pub fn read<T: DeserializeOwned>(input: &Value, at: &Place) -> Result<T, Vec<Problem>> {
    let mut rest = input.clone();
    let mut problems = Vec::new();
    loop {
        let error = match serde_path_to_error::deserialize(&rest) {
            Ok(arguments) if problems.is_empty() => return Ok(arguments),
            Ok(_) => return Err(problems),
            Err(error) => error,
        };
        let place = error
            .path()
            .iter()
            .fold(at.clone(), |place, segment| match segment {
                serde_path_to_error::Segment::Seq { index } => place.index(*index),
                serde_path_to_error::Segment::Map { key } => place.name(key),
                _ => place,
            });
        problems.push(place.problem(error.inner().to_string()));
        let removed = match (place.0.get(at.0.len()), rest.as_object_mut()) {
            (Some(Segment::Name(name)), Some(object)) => object.remove(name),
            _ => None,
        };
        if removed.is_none() {
            return Err(problems);
        }
    }
}

/// Both values, or the problems of either.
pub fn both<A, B>(
    first: Result<A, Vec<Problem>>,
    second: Result<B, Vec<Problem>>,
) -> Result<(A, B), Vec<Problem>> {
    match (first, second) {
        (Ok(first), Ok(second)) => Ok((first, second)),
        (first, second) => Err(first
            .err()
            .into_iter()
            .chain(second.err())
            .flatten()
            .collect()),
    }
}

/// All the values, or the problems of all.
pub fn all<T>(
    results: impl IntoIterator<Item = Result<T, Vec<Problem>>>,
) -> Result<Vec<T>, Vec<Problem>> {
    let (mut values, mut problems) = (Vec::new(), Vec::new());
    for result in results {
        match result {
            Ok(value) => values.push(value),
            Err(more) => problems.extend(more),
        }
    }
    if problems.is_empty() {
        Ok(values)
    } else {
        Err(problems)
    }
}

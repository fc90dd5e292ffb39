//! Durations as Go, and so Terraform and kubectl, spell them.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use teardown_support::problem::Invalid;

/// Far above any use, and low enough that adding it to the clock cannot overflow.
const LONGEST_HOURS: u64 = 100_000;

/// A length of time, such as `90s` or `1h30m`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span(pub Duration);

/// A [`Span`] that limits a wait, and so is never zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limit(pub Duration);

text_argument!(Span);
text_argument!(Limit);

impl FromStr for Span {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let parsed = text.trim().parse::<kube::core::Duration>().ok();
        let parsed = parsed.filter(|it| !it.is_negative() && text.contains(char::is_numeric));
        let duration = parsed.map(Duration::from).ok_or_else(|| {
            Invalid(format!(
                "{text:?} is not a duration: write a number and a unit (ms, s, m or h), such as \"90s\" or \"1h30m\""
            ))
        })?;
        if duration > Duration::from_hours(LONGEST_HOURS) {
            return Err(Invalid(format!(
                "{text:?} is longer than the limit of {LONGEST_HOURS}h"
            )));
        }
        Ok(Self(duration))
    }
}

impl FromStr for Limit {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        match text.parse()? {
            Span(Duration::ZERO) => Err(Invalid("must be longer than zero".into())),
            Span(duration) => Ok(Self(duration)),
        }
    }
}

/// Rounded down to whole milliseconds.
impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let seconds = self.0.as_secs();
        let parts = [
            (seconds / 3600, "h"),
            (seconds / 60 % 60, "m"),
            (seconds % 60, "s"),
            (u64::from(self.0.subsec_millis()), "ms"),
        ];
        if parts.iter().all(|(amount, _)| *amount == 0) {
            return f.write_str("0s");
        }
        parts
            .iter()
            .filter(|(amount, _)| *amount > 0)
            .try_for_each(|(amount, unit)| write!(f, "{amount}{unit}"))
    }
}

impl Span {
    /// For showing a measured time.
    pub fn whole_seconds(duration: Duration) -> Self {
        Self(Duration::from_secs(duration.as_secs()))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn reads_what_go_reads() {
        for (text, milliseconds) in [
            ("0", 0),
            ("90s", 90_000),
            ("1h30m", 5_400_000),
            ("1.5h", 5_400_000),
            (".5s", 500),
            ("2.m", 120_000),
            ("+1m250ms", 60_250),
            ("2000µs", 2),
        ] {
            assert_eq!(
                text.parse(),
                Ok(Span(Duration::from_millis(milliseconds))),
                "{text}"
            );
        }
    }

    #[test]
    fn refuses_the_rest() {
        for text in [
            "", "5", "s", ".s", "-1s", "1d", "1 m", "1.2.3s", "1m5", "5M", "100001h",
        ] {
            assert!(text.parse::<Span>().is_err(), "{text}");
        }
        assert!("0s".parse::<Limit>().is_err());
    }

    proptest! {
        #![proptest_config(teardown_support::seeded())]

        #[test]
        fn what_is_shown_reads_back(milliseconds in 0u64..360_000_000_000) {
            let span = Span(Duration::from_millis(milliseconds));
            prop_assert_eq!(span.to_string().parse(), Ok(span));
        }

        #[test]
        fn a_duration_is_accepted_up_to_the_limit(hours in 0u128..200_000, seconds in 0u128..60, power in 0u32..30) {
            let hours = hours * 10u128.pow(power.saturating_sub(15));
            let total = hours * 3600 + seconds;
            let found = format!("{hours}h{seconds}s").parse().ok().map(|Span(it)| u128::from(it.as_secs()));
            prop_assert_eq!(found, (total <= 360_000_000).then_some(total));
        }
    }
}

//! How many requests may be in flight, worked out from the server's answers. It has no clock and no I/O.
//!
//! A request's *delay* is its latency less the lowest seen for its class. The limit rises while
//! delays are small, falls by a quarter when they grow, and at least halves on a 429. It favours
//! speed: on a small server, sparing other clients would leave that server partly idle.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;

pub(super) const USUAL: usize = 16;
/// Over HTTP/1.1 each needs a connection, and macOS allows a process 256 files by default.
pub(super) const MOST: usize = 128;
/// Until it knows better, it expects a server to answer one request in this time.
const USUAL_SERVICE: Duration = Duration::from_micros(1250);
const MOST_AT_FIRST: usize = 64;
/// Over a shorter round trip, writes are not spaced. A timer is not that exact.
const NEAR: Duration = Duration::from_millis(20);
/// Latency alone takes it no lower, since the delay may not be of our making.
const FEWEST_WHEN_SLOW: usize = 4;
/// On a short round trip, less than this is noise.
const SMALLEST_TOLERANCE: Duration = Duration::from_millis(12);
/// Slow answers must outnumber the others by this many, and by half the limit: one short stall of
/// the server delays all that it holds.
const SLOW_ANSWERS: usize = 8;
/// Once writes or a 429 have caused a cut, it takes this many prompt answers to add one request.
const ANSWERS_TO_RISE: usize = 2;
/// Each 429 costs a pause, which the server lengthens if they keep coming.
const LEVEL_AFTER_429: Duration = Duration::from_secs(5);
const WARY_AFTER_429: Duration = Duration::from_secs(60);
const BETWEEN_WARY_RISES: Duration = Duration::from_secs(1);

/// Requests that should take about as long as each other.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum RequestClass {
    Read,
    /// A method and a kind. Each has its own admission webhooks.
    Write(String),
}

#[derive(Clone, Debug)]
pub(super) enum Answer {
    Served(RequestClass),
    TooManyRequests,
}

#[derive(Clone, Debug)]
pub(super) struct Exchange {
    pub answer: Answer,
    pub sent: Instant,
    pub answered: Instant,
    /// When the answer came, this one included.
    pub in_flight: usize,
}

#[derive(Clone, Copy, Debug)]
struct Throttling {
    began: Instant,
    /// The limit until then, less each request under it that was rejected.
    admitted: usize,
}

#[derive(Debug)]
pub(super) struct Pace {
    limit: usize,
    /// The latency of an idle server, as near as is known.
    fastest: HashMap<RequestClass, Duration>,
    slow_answers: usize,
    prompt_answers: usize,
    last_cut: Option<Instant>,
    /// A cut for slow reads does not count, since they may just be long.
    has_found_capacity: bool,
    last_rise: Option<Instant>,
    throttling: Option<Throttling>,
    /// By the ping, or by a faster answer, since the ping may have met a stall.
    round_trip: Option<Duration>,
    next_departure: Option<Instant>,
}

impl Default for Pace {
    fn default() -> Self {
        Self {
            limit: USUAL,
            fastest: HashMap::new(),
            slow_answers: 0,
            prompt_answers: 0,
            last_cut: None,
            has_found_capacity: false,
            last_rise: None,
            throttling: None,
            round_trip: None,
            next_departure: None,
        }
    }
}

impl Pace {
    pub fn limit(&self) -> usize {
        self.limit
    }

    /// What is on its way to a distant server is no load on it.
    pub fn start_for(&mut self, round_trip: Duration) {
        self.round_trip.get_or_insert(round_trip);
        if self.last_cut.is_none() {
            let on_their_way = round_trip.div_duration_f64(USUAL_SERVICE) as usize;
            self.limit = self.limit.max(on_their_way.min(MOST_AT_FIRST));
        }
    }

    /// When the next write should leave. Those that leave together are answered together, so the
    /// server would be swamped and idle by turns, and its delay would keep the limit down.
    pub fn book_departure(&mut self, now: Instant) -> Instant {
        let at = self.next_departure.map_or(now, |it| it.max(now));
        if let Some(round_trip) = self.round_trip.filter(|it| *it >= NEAR) {
            self.next_departure = Some(at + round_trip / self.limit as u32);
        }
        at
    }

    pub fn note(&mut self, exchange: &Exchange) {
        match &exchange.answer {
            Answer::Served(operation) => self.served(operation, exchange),
            Answer::TooManyRequests => self.rejected(exchange),
        }
    }

    fn rejected(&mut self, exchange: &Exchange) {
        let mut throttling = match self.throttling {
            Some(same_burst) if exchange.sent < same_burst.began => same_burst,
            _ => {
                let (began, admitted) = (exchange.answered, self.limit);
                self.cut(self.limit / 2, began);
                self.has_found_capacity = true;
                Throttling { began, admitted }
            }
        };
        throttling.admitted = throttling.admitted.saturating_sub(1);
        self.limit = self.limit.min(throttling.admitted).max(1);
        self.throttling = Some(throttling);
    }

    fn served(&mut self, operation: &RequestClass, exchange: &Exchange) {
        let latency = exchange.answered.saturating_duration_since(exchange.sent);
        self.round_trip = self.round_trip.map(|it| it.min(latency));
        let fastest = self.fastest.entry(operation.clone()).or_insert(latency);
        *fastest = latency.min(*fastest);
        let (delay, tolerance) = (latency - *fastest, SMALLEST_TOLERANCE.max(*fastest / 2));
        // It tells of a limit that no longer holds.
        if self.last_cut.is_some_and(|cut| exchange.sent < cut) {
            return;
        }
        if delay > tolerance {
            return self.slow(operation, exchange.answered);
        }
        self.slow_answers = self.slow_answers.saturating_sub(1);
        let is_in_use = exchange.in_flight * 2 > self.limit;
        if delay <= tolerance / 2 && self.slow_answers == 0 && is_in_use {
            self.rise(exchange.answered);
        }
    }

    fn slow(&mut self, operation: &RequestClass, now: Instant) {
        self.slow_answers += 1;
        if self.slow_answers < SLOW_ANSWERS.max(self.limit / 2) {
            return;
        }
        let fewest = match operation {
            // A list is also slow for being long.
            RequestClass::Read => USUAL,
            RequestClass::Write(_) => FEWEST_WHEN_SLOW,
        };
        if self.limit > fewest {
            self.cut(fewest.max(self.limit * 3 / 4), now);
            self.has_found_capacity |= *operation != RequestClass::Read;
        } else {
            // Coming down has not helped, so this is what the server or the route takes now.
            self.fastest.remove(operation);
            self.slow_answers = 0;
        }
    }

    fn cut(&mut self, limit: usize, now: Instant) {
        (self.limit, self.last_cut) = (limit, Some(now));
        (self.slow_answers, self.prompt_answers) = (0, 0);
    }

    fn rise(&mut self, now: Instant) {
        let since = |then| now.saturating_duration_since(then);
        self.prompt_answers += 1;
        let step = match self.throttling.map(|it| since(it.began)) {
            Some(time) if time < LEVEL_AFTER_429 => 0,
            Some(time) if time < WARY_AFTER_429 => {
                let is_due = (self.last_rise).is_none_or(|it| since(it) >= BETWEEN_WARY_RISES);
                usize::from(is_due) * self.limit.div_ceil(8)
            }
            // One for each answer doubles it in a round trip.
            _ => usize::from(!self.has_found_capacity || self.prompt_answers >= ANSWERS_TO_RISE),
        };
        if step > 0 {
            self.limit = MOST.min(self.limit + step);
            (self.prompt_answers, self.last_rise) = (0, Some(now));
        }
    }
}

#[cfg(test)]
mod tests;

//! The pace in virtual time, against a queue with a round trip in front of it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::*;

const fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

fn delete() -> RequestClass {
    RequestClass::Write("DELETE widgets".into())
}

/// It serves one request at a time.
#[derive(Clone, Copy)]
struct Server {
    round_trip: Duration,
    service: Duration,
    /// It rejects what arrives while it holds this many, and asks for a second's pause.
    seats: usize,
}

const fn server(round_trip: u64, service_micros: u64) -> Server {
    Server {
        round_trip: ms(round_trip),
        service: Duration::from_micros(service_micros),
        seats: usize::MAX,
    }
}

struct Client {
    pace: Pace,
    now: Instant,
    operation: RequestClass,
}

struct Outcome {
    took: Duration,
    /// Of the later half.
    worst_latency: Duration,
    pauses: usize,
    lowest_limit: usize,
}

impl Client {
    fn new() -> Self {
        Self {
            pace: Pace::default(),
            now: Instant::now(),
            operation: delete(),
        }
    }

    /// Keeps as many in flight as the pace allows, until `count` are served.
    fn send(&mut self, count: usize, to: Server) -> Outcome {
        let (began, mut lowest_limit) = (self.now, usize::MAX);
        let (mut free_at, mut paused_until) = (began, began);
        let (mut in_flight, mut latencies, mut pauses) = (BinaryHeap::new(), Vec::new(), 0);
        while latencies.len() < count {
            if in_flight.is_empty() {
                self.now = self.now.max(paused_until);
            }
            while self.now >= paused_until
                && in_flight.len() < self.pace.limit().min(count - latencies.len())
            {
                let arrival = self.now + to.round_trip / 2;
                let backlog = free_at.saturating_duration_since(arrival);
                let is_served = (backlog.div_duration_f64(to.service).ceil() as usize) < to.seats;
                if is_served {
                    free_at = arrival + backlog + to.service;
                }
                let leaves = if is_served { free_at } else { arrival };
                in_flight.push(Reverse((leaves + to.round_trip / 2, self.now, is_served)));
            }
            let Reverse((answered, sent, is_served)) = in_flight.pop().unwrap();
            self.now = answered;
            let answer = if is_served {
                latencies.push(answered - sent);
                Answer::Served(self.operation.clone())
            } else {
                pauses += usize::from(paused_until <= answered);
                paused_until = answered + ms(1000);
                Answer::TooManyRequests
            };
            self.pace.note(&Exchange {
                answer,
                sent,
                answered,
                in_flight: in_flight.len() + 1,
            });
            lowest_limit = lowest_limit.min(self.pace.limit());
        }
        Outcome {
            took: self.now - began,
            worst_latency: *latencies[count / 2..].iter().max().unwrap(),
            pauses,
            lowest_limit,
        }
    }
}

#[test]
fn a_distant_server_is_kept_busy_and_its_latency_at_most_doubles() {
    for (round_trip, service_micros) in
        [(80, 700), (80, 3000), (80, 10_000), (30, 700), (200, 5000)]
    {
        let server = server(round_trip, service_micros);
        let outcome = Client::new().send(4000, server);
        let case = format!("{round_trip} ms away, {service_micros} µs each");
        assert!(outcome.took < server.service * 4000 * 5 / 4, "{case}");
        let idle = server.round_trip + server.service;
        assert!(outcome.worst_latency <= idle * 2, "{case}");
    }
}

#[test]
fn latency_alone_takes_it_down_to_a_floor() {
    for (operation, floor) in [(delete(), FEWEST_WHEN_SLOW), (RequestClass::Read, USUAL)] {
        let mut client = Client::new();
        client.operation = operation;
        assert_eq!(client.send(300, server(1, 100_000)).lowest_limit, floor);
    }
}

#[test]
fn a_server_that_slows_down_is_relieved_within_a_few_round_trips() {
    let mut client = Client::new();
    client.send(1000, server(80, 100));
    assert_eq!(client.pace.limit(), MOST);
    let outcome = client.send(1200, server(80, 5000));
    assert!(
        outcome.worst_latency <= ms(170),
        "{:?}",
        outcome.worst_latency
    );
}

#[test]
fn a_longer_route_or_a_slower_operation_is_not_taken_for_load_for_long() {
    let mut client = Client::new();
    client.send(1000, server(20, 100));
    client.send(2000, server(200, 100));
    assert_eq!(client.pace.limit(), MOST);
    client.operation = RequestClass::Write("PATCH widgets".into());
    client.send(200, server(900, 100));
    assert_eq!(client.pace.limit(), MOST);
}

#[test]
fn it_starts_higher_for_a_distant_server_until_that_says_no() {
    for (round_trip, expected) in [(0, USUAL), (20, USUAL), (40, 32), (600, MOST_AT_FIRST)] {
        let mut pace = Pace::default();
        pace.start_for(ms(round_trip));
        assert_eq!(pace.limit(), expected, "{round_trip} ms");
        let sent = Instant::now();
        pace.note(&Exchange {
            answer: Answer::TooManyRequests,
            sent,
            answered: sent + ms(1),
            in_flight: expected,
        });
        pace.start_for(ms(round_trip));
        assert_eq!(pace.limit(), expected / 2, "{round_trip} ms");
    }
}

#[test]
fn writes_to_a_distant_server_are_spread_over_a_round_trip() {
    let table = [
        ("no ping", None, 80, 0),
        ("near", Some(5), 5, 0),
        ("far", Some(80), 80, 80),
        ("far, and the ping met a stall", Some(5000), 80, 80),
        ("near, and the ping met a stall", Some(5000), 5, 0),
    ];
    for (case, ping, latency, spread) in table {
        let (mut pace, now) = (Pace::default(), Instant::now());
        if let Some(ping) = ping {
            pace.start_for(ms(ping));
        }
        pace.note(&Exchange {
            answer: Answer::Served(RequestClass::Read),
            sent: now,
            answered: now + ms(latency),
            in_flight: 1,
        });
        let departures: Vec<_> = (0..=pace.limit())
            .map(|_| pace.book_departure(now) - now)
            .collect();
        assert_eq!(departures[0], Duration::ZERO, "{case}");
        assert_eq!(departures[pace.limit()], ms(spread), "{case}");
        let later = now + ms(200);
        assert_eq!(pace.book_departure(later), later, "{case}");
    }
}

#[test]
fn long_lists_do_not_slow_the_rise_for_the_writes_after_them() {
    let mut client = Client::new();
    client.pace.start_for(ms(80));
    client.operation = RequestClass::Read;
    assert_eq!(client.send(400, server(80, 20_000)).lowest_limit, USUAL);
    client.operation = delete();
    client.send(200, server(80, 100));
    assert_eq!(client.pace.limit(), MOST);
}

#[test]
fn a_limit_that_is_not_used_does_not_rise() {
    let mut client = Client::new();
    for _ in 0..100 {
        client.send(8, server(80, 100));
    }
    assert_eq!(client.pace.limit(), USUAL);
}

#[test]
fn a_429_halves_it_at_once_or_takes_it_down_to_what_was_admitted() {
    let sent = Instant::now();
    for (rejected, expected) in [(1, 8), (8, 8), (13, 3), (16, 1), (40, 1)] {
        let mut pace = Pace::default();
        for _ in 0..rejected {
            pace.note(&Exchange {
                answer: Answer::TooManyRequests,
                sent,
                answered: sent + ms(1),
                in_flight: 16,
            });
        }
        assert_eq!(pace.limit(), expected, "{rejected}");
    }
}

#[test]
fn a_small_priority_level_is_seldom_overrun_and_is_forgotten_once_it_is_lifted() {
    let mut client = Client::new();
    let seats = 3;
    let outcome = client.send(
        6000,
        Server {
            seats,
            ..server(1, 5000)
        },
    );
    assert!((1..=7).contains(&outcome.pauses), "{}", outcome.pauses);
    client.now += WARY_AFTER_429;
    client.send(2000, server(80, 100));
    assert_eq!(client.pace.limit(), MOST);
}

//! What each node leads to, worked out once. Nodes are ranked so that this is a few runs of numbers.

use std::ops::Range;
use std::rc::Rc;

use super::runs::Runs;
use super::walk::components;

/// A node ranks above all that it needs, and the nodes of a cycle rank side by side.
#[derive(Clone, Default)]
pub struct Ranks(Rc<[u32]>);

impl Ranks {
    pub fn in_order(all: &[Id]) -> Self {
        let mut ranks = vec![0; all.len()];
        for (rank, id) in (0..).zip(all) {
            ranks[id.index()] = rank;
        }
        Self(ranks.into())
    }

    /// A node that a fix has added comes after all the others.
    pub fn of(&self, id: Id) -> u32 {
        *self.0.get(id.index()).unwrap_or(&(id.index() as u32))
    }

    fn run_of(&self, id: Id) -> Range<u32> {
        self.of(id)..self.of(id) + 1
    }
}

/// A set of nodes.
#[derive(Clone)]
pub struct Reach {
    ranks: Ranks,
    /// With the node that it starts from, which keeps the runs of a chain whole.
    pub runs: Rc<Runs>,
    /// That node's rank, unless it leads back to itself.
    pub except: Option<u32>,
}

impl Reach {
    pub fn has(&self, id: Id) -> bool {
        let rank = self.ranks.of(id);
        self.except != Some(rank) && self.runs.contains(rank)
    }

    pub fn count(&self) -> usize {
        self.runs.count() - usize::from(self.except.is_some())
    }

    pub fn joined(&self, other: &Self) -> Self {
        Self {
            runs: Rc::new(self.runs.iter().chain(other.runs.iter()).collect()),
            ..self.clone()
        }
    }
}

/// The reach of each node that was asked about. With a node, it knows all that the node leads to.
#[derive(Clone, Default)]
pub struct Closure {
    ranks: Ranks,
    known: Vec<Option<Reach>>,
}

impl Closure {
    pub fn new(ranks: Ranks) -> Self {
        Self {
            ranks,
            known: Vec::new(),
        }
    }

    pub fn get(&self, id: Id) -> Option<&Reach> {
        self.known.get(id.index())?.as_ref()
    }

    pub fn forget(&mut self, id: Id) -> Option<Reach> {
        self.known.get_mut(id.index())?.take()
    }

    pub fn forget_all(&mut self) {
        self.known.clear();
    }

    pub fn set(&mut self, id: Id, reach: Reach) {
        if self.known.len() <= id.index() {
            self.known.resize(id.index() + 1, None);
        }
        self.known[id.index()] = Some(reach);
    }

    /// All that `next` leads to from `from`, with what `also` adds for each node on the way.
    pub fn reach<I: Iterator<Item = Id>>(
        &mut self,
        from: Id,
        next: impl Fn(Id) -> I,
        also: impl Fn(Id) -> Option<Reach>,
    ) -> Reach {
        loop {
            if let Some(reach) = self.get(from) {
                return reach.clone();
            }
            let unknown = |id| next(id).filter(|it| self.get(*it).is_none());
            for members in components([from], unknown) {
                self.learn(&members, &next, &also);
            }
        }
    }

    /// Takes a component for which all that follows is known, and returns the memory that it took.
    pub fn learn<I: Iterator<Item = Id>>(
        &mut self,
        members: &[Id],
        next: impl Fn(Id) -> I,
        also: impl Fn(Id) -> Option<Reach>,
    ) -> usize {
        let (mut runs, mut is_cycle) = (Vec::new(), false);
        for id in members {
            for later in next(*id) {
                match self.get(later) {
                    Some(reach) => runs.extend(reach.runs.iter()),
                    None => is_cycle = true,
                }
            }
            runs.extend(also(*id).iter().flat_map(|it| it.runs.iter()));
            runs.push(self.ranks.run_of(*id));
        }
        let runs = Rc::new(Runs::from_iter(runs));
        for id in members {
            let reach = Reach {
                ranks: self.ranks.clone(),
                runs: runs.clone(),
                except: (!is_cycle).then(|| self.ranks.of(*id)),
            };
            self.set(*id, reach);
        }
        runs.bytes() * members.len()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(pub(super) u32);

impl Id {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

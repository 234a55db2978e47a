//! Ranks that hold real vectors, and a count of everything that they send.

use std::collections::BTreeMap;

use crate::topology::Level;

/// One message: pairs of an element read at the sender and an element written at the receiver.
pub(super) struct Message {
    pub from: usize,
    pub to: usize,
    pub elements: Vec<(usize, usize)>,
    /// Whether the receiver adds to what it holds, or replaces it.
    pub adds: bool,
}

impl Message {
    pub(super) fn in_place(
        from: usize,
        to: usize,
        elements: impl Iterator<Item = usize>,
        adds: bool,
    ) -> Self {
        Self { from, to, elements: elements.map(|element| (element, element)).collect(), adds }
    }
}

/// GPUs in a domain, domains under a leaf, and leaves.
#[derive(Debug, Clone, Copy)]
pub(super) struct Shape(pub [usize; 3]);

impl Shape {
    pub(super) fn ranks(self) -> usize {
        self.0.iter().product()
    }

    pub(super) fn gpus(self) -> usize {
        self.0[0]
    }

    pub(super) fn domains(self) -> usize {
        self.ranks() / self.gpus()
    }

    /// Elements in the collective's size: two for each rank, so that shards and halves are whole.
    pub(super) fn elements(self) -> usize {
        2 * self.ranks()
    }

    fn level_between(self, from: usize, to: usize) -> Level {
        let together = |group: usize| from / group == to / group;
        match () {
            () if together(self.gpus()) => Level::Domain,
            () if together(self.gpus() * self.0[1]) => Level::Nic,
            () => Level::Leaf,
        }
    }
}

pub(super) struct Machine {
    pub shape: Shape,
    /// Each is twice the collective's size; only AllToAll uses the second half, to receive in.
    pub vectors: Vec<Vec<u64>>,
    /// The highest level that each step crossed.
    pub steps: Vec<Level>,
    /// Elements sent, by the highest level crossed and the sending rank.
    sent: BTreeMap<(Level, usize), usize>,
}

impl Machine {
    pub(super) fn new(shape: Shape) -> Self {
        let mut random = fastrand::Rng::with_seed(1);
        let mut vector = || (0..2 * shape.elements()).map(|_| random.u64(1..1 << 40)).collect();
        let vectors = (0..shape.ranks()).map(|_| vector()).collect();
        Self { shape, vectors, steps: Vec::new(), sent: BTreeMap::new() }
    }

    /// Sends `messages` at once, so that none carries what another brings.
    pub(super) fn step(&mut self, messages: impl IntoIterator<Item = Message>) {
        let before = self.vectors.clone();
        let mut highest = None;
        for Message { from, to, elements, adds } in messages {
            let level = self.shape.level_between(from, to);
            highest = highest.max(Some(level));
            *self.sent.entry((level, from)).or_default() += elements.len();
            for (read, written) in elements {
                let kept = if adds { self.vectors[to][written] } else { 0 };
                self.vectors[to][written] = kept + before[from][read];
            }
        }
        self.steps.extend(highest);
    }

    /// What the busiest GPU sent over `levels`, as a share of the size.
    pub(super) fn busiest_gpu(&self, levels: &[Level]) -> f64 {
        self.busiest(1, levels)
    }

    /// What the busiest domain sent over `levels`, as a share of the size.
    pub(super) fn busiest_domain(&self, levels: &[Level]) -> f64 {
        self.busiest(self.shape.gpus(), levels)
    }

    fn busiest(&self, group: usize, levels: &[Level]) -> f64 {
        let mut totals = vec![0; self.shape.ranks() / group];
        for ((_, rank), count) in self.sent.iter().filter(|(key, _)| levels.contains(&key.0)) {
            totals[rank / group] += count;
        }
        totals.into_iter().max().unwrap() as f64 / self.shape.elements() as f64
    }
}

//! The algorithms as messages, written without reference to their formulas.
//!
//! Element e is in the shard of rank e mod n, and rank 0 is the root.

use super::machine::{Machine, Message, Shape};
use crate::Collective;

/// Nested rings of the given sizes, innermost first. One size gives the plain ring.
pub(super) fn rings(machine: &mut Machine, collective: Collective, sizes: &[usize]) {
    let stride = |ring: usize| sizes[..ring].iter().product();
    if collective != Collective::AllGather {
        (0..sizes.len()).for_each(|ring| ring_phase(machine, stride(ring), sizes[ring], true));
    }
    if collective != Collective::ReduceScatter {
        for ring in (0..sizes.len()).rev() {
            ring_phase(machine, stride(ring), sizes[ring], false);
        }
    }
}

/// Rings of `members` ranks that lie `stride` apart scatter a sum, or gather shards.
fn ring_phase(machine: &mut Machine, stride: usize, members: usize, adds: bool) {
    let shape = machine.shape;
    let seat = |rank: usize| rank / stride % members;
    for step in 0..members - 1 {
        machine.step((0..shape.ranks()).map(|from| {
            let to = from - seat(from) * stride + (seat(from) + 1) % members * stride;
            let bound_for = (seat(from) + members - step - usize::from(adds)) % members;
            let is_due = |element: &usize| {
                let owner = element % shape.ranks();
                owner % stride == from % stride && seat(owner) == bound_for
            };
            Message::in_place(from, to, (0..shape.elements()).filter(is_due), adds)
        }));
    }
}

pub(super) fn chain(machine: &mut Machine, collective: Collective) {
    along_trees(machine, collective, |rank, _| rank - 1);
}

/// A double binary tree over the first GPU of each domain, and another inside each domain.
pub(super) fn double_tree(machine: &mut Machine, collective: Collective) {
    let shape = machine.shape;
    along_trees(machine, collective, |rank, half| match rank % shape.gpus() {
        0 => parent(rank / shape.gpus(), shape.domains(), half) * shape.gpus(),
        local => rank - local + parent(local, shape.gpus(), half),
    });
}

/// The parent in an in-order binary tree under member 0, whose leaves are the odd members.
/// The second tree moves every other member along by one, so that nobody is inner in both.
fn parent(member: usize, members: usize, half: usize) -> usize {
    let moved = |member: usize, by: usize| (member - 1 + by) % (members - 1) + 1;
    let place = moved(member, half * (members - 2));
    let bit = 1 << place.trailing_zeros();
    let above = Some((place ^ bit) | bit << 1).filter(|&above| above < members);
    match above.unwrap_or(place ^ bit) {
        0 => 0,
        above => moved(above, half),
    }
}

/// Sends each half of the vector up its own tree, down it, or both.
fn along_trees(
    machine: &mut Machine,
    collective: Collective,
    parent: impl Fn(usize, usize) -> usize,
) {
    let ranks = machine.shape.ranks();
    let depth = |rank, half| {
        std::iter::successors(Some(rank), |&rank| (rank > 0).then(|| parent(rank, half))).count()
            - 1
    };
    let messages = |wanted: usize, up: bool| {
        let edges = (1..ranks).flat_map(|rank| [(rank, 0), (rank, 1)]);
        let message = |(rank, half): (usize, usize)| {
            let (from, to) =
                if up { (rank, parent(rank, half)) } else { (parent(rank, half), rank) };
            Message::in_place(from, to, half * ranks..(half + 1) * ranks, up)
        };
        edges.filter(|&(rank, half)| depth(rank, half) == wanted).map(message).collect::<Vec<_>>()
    };
    if collective != Collective::Broadcast {
        (1..ranks).rev().for_each(|depth| machine.step(messages(depth, true)));
    }
    if collective != Collective::Reduce {
        (1..ranks).for_each(|depth| machine.step(messages(depth, false)));
    }
}

/// Where AllToAll leaves what `from` held at `element`.
pub(super) fn inbox(shape: Shape, from: usize, element: usize) -> usize {
    shape.elements() + element / shape.ranks() * shape.ranks() + from
}

pub(super) fn direct(machine: &mut Machine, collective: Collective) {
    let shape = machine.shape;
    let pairs =
        |distance| (0..shape.ranks()).map(move |from| (from, (from + distance) % shape.ranks()));
    if collective == Collective::SendRecv {
        let whole = |(from, to)| Message::in_place(from, to, 0..shape.elements(), false);
        return machine.step(pairs(1).map(whole));
    }
    for distance in 1..shape.ranks() {
        machine.step(pairs(distance).map(|(from, to)| {
            let shard = [to, to + shape.ranks()];
            let elements = shard.map(|element| (element, inbox(shape, from, element))).into();
            Message { from, to, elements, adds: false }
        }));
    }
}

//! Port numbers inside a Kuscia, whose process runtime gives all of a domain's pods one address.
//!
//! A task takes whole blocks of ports. It holds each through a ConfigMap that is named for the block, so the API server
//! gives a block to one task only, however stale the views of two that want it.

use kuscia::names;
use phasegate_sdk::{Decision, Object, Result, json};

use crate::layout::{self, PartyLayout};
use crate::owned::{self, Owned};
use crate::pass::Pass;
use crate::resolve;

/// Kuscia's own tasks and deployments take 20000 to 32767, and Linux by default takes ports up to 60999 for outgoing
/// connections.
const FIRST_PORT: i32 = 61000;
const BLOCK_SIZE: usize = 16;
const BLOCKS: usize = (65536 - FIRST_PORT as usize) / BLOCK_SIZE;
/// The label of a claim. Its value is the block's first port.
const CLAIM: &str = "phasegate.dev/ports";

/// Moves the parties' ports into blocks: those already recorded, and free ones for the rest. Gives an obstacle if too
/// few are free.
pub fn assign(pass: &Pass, parties: &mut [PartyLayout]) -> Result<Option<String>> {
    for domain in names::distinct(parties.iter().map(|layout| &*layout.party.domain_id)) {
        let pods = parties.iter_mut().filter(|layout| layout.party.domain_id == domain).flat_map(|it| &mut it.pods);
        let ports: Vec<_> = pods.flat_map(|pod| &mut pod.ports).collect();
        let Some(blocks) = choose(pass, domain, ports.len().div_ceil(BLOCK_SIZE))? else {
            return Ok(Some(format!("other tasks hold too many of the ports from {FIRST_PORT} up in domain {domain}")));
        };
        for port in ports {
            let index = (port.number - layout::FIRST_PORT) as usize;
            port.number = first_port(blocks[index / BLOCK_SIZE]) + (index % BLOCK_SIZE) as i32;
        }
    }
    Ok(None)
}

/// Creates the claims that the recorded ports lack. Nothing else may be made until this has no effects.
pub fn claim(pass: &Pass) -> Result<Decision> {
    let mut decision = Decision::default();
    for domain in names::distinct(pass.status.allocated_ports.iter().map(|party| &*party.domain_id)) {
        for block in members(&recorded(pass, domain)) {
            if holder(pass, domain, block)?.is_none() {
                let labels = json!({CLAIM: first_port(block).to_string()});
                let claim = Owned::ConfigMap.object(pass.task, domain, &name(block), labels, json!({}));
                decision.create(claim);
            }
        }
    }
    Ok(decision)
}

pub fn is_claim(object: &Object) -> bool {
    object.label(CLAIM).is_some()
}

/// `needed` blocks in rising order, or `None` if there are not so many.
fn choose(pass: &Pass, domain: &str, needed: usize) -> Result<Option<Vec<usize>>> {
    let (uid, recorded, has_begun) = (&pass.task.metadata.uid, recorded(pass, domain), resolve::has_begun(pass));
    // Tasks that start together search from different places, so that they seldom want the same block.
    let start = usize::from_str_radix(&names::digest(uid, 4), 16).unwrap_or_default();
    let (mut chosen, mut count) = ([false; BLOCKS], 0);
    for block in members(&recorded).chain((start..start + BLOCKS).map(|block| block % BLOCKS)) {
        if count < needed && !chosen[block] {
            chosen[block] = (has_begun && recorded[block])
                || holder(pass, domain, block)?.is_none_or(|claim| claim.label(owned::TASK_UID) == Some(uid));
            count += usize::from(chosen[block]);
        }
    }
    Ok((count == needed).then(|| members(&chosen).collect()))
}

/// Which blocks the status has ports from.
fn recorded(pass: &Pass, domain: &str) -> [bool; BLOCKS] {
    let mut blocks = [false; BLOCKS];
    let parties = pass.status.allocated_ports.iter().filter(|party| party.domain_id == domain);
    for port in parties.flat_map(|party| party.named_port.values()).filter(|port| **port >= FIRST_PORT) {
        if let Some(block) = blocks.get_mut((port - FIRST_PORT) as usize / BLOCK_SIZE) {
            *block = true;
        }
    }
    blocks
}

fn members(blocks: &[bool; BLOCKS]) -> impl Iterator<Item = usize> {
    (0..BLOCKS).filter(|block| blocks[*block])
}

fn holder(pass: &Pass, domain: &str, block: usize) -> Result<Option<Object>> {
    pass.cx.get(&Owned::ConfigMap.kind(), Some(domain), &name(block))
}

fn name(block: usize) -> String {
    format!("phasegate-ports-{}", first_port(block))
}

fn first_port(block: usize) -> i32 {
    FIRST_PORT + (block * BLOCK_SIZE) as i32
}

//! The hash by which a node's label says what it has had. It equals system-upgrade-controller's.

use std::collections::BTreeMap;

use phasegate_sdk::{Context, Kind, Result, json};
use serde::Deserialize;
use sha2::{Digest, Sha224, Sha256};

use crate::settings::Settings;
use crate::spec::Spec;
use crate::{PlanObject, digest};

#[derive(Deserialize)]
struct Secret {
    /// In base64, as it is hashed.
    data: Option<BTreeMap<String, String>>,
    immutable: Option<bool>,
    #[serde(default)]
    r#type: String,
}

/// All that follows the version in the hash. The inner error says why the Plan has none.
pub fn ingredients(cx: &Context<Settings>, plan: &PlanObject, spec: &Spec) -> Result<Result<String, String>> {
    let mut text = match digest::text(plan) {
        Ok(fields) => format!("{}{fields}", spec.service_account_name),
        Err(why) => return Ok(Err(why)),
    };
    for name in spec.secrets.iter().filter(|secret| !secret.ignore_updates).map(|secret| &secret.name) {
        match cx.get(&Kind::new("v1", "Secret"), plan.metadata.namespace.as_deref(), name)? {
            Some(secret) => text += &of_secret(name, &secret),
            None => return Ok(Err(format!("spec.secrets names the Secret {name}, which does not exist"))),
        }
    }
    Ok(Ok(text))
}

pub fn of(text: &str) -> String {
    hex(&Sha224::digest(text))
}

/// What `kubectl create secret --append-hash` would add to its name.
fn of_secret(name: &str, Secret { data, immutable, r#type }: &Secret) -> String {
    let data = data.as_ref().filter(|data| !data.is_empty());
    let mut fields = BTreeMap::from([("data", json!(data)), ("kind", json!("Secret")), ("name", json!(name))]);
    fields.extend([("type", json!(r#type))].into_iter().chain(immutable.map(|it| ("immutable", json!(it)))));
    let without_words = |digit: char| "013ae".find(digit).map_or(digit, |index| char::from(b"ghkmt"[index]));
    hex(&Sha256::digest(json!(fields).to_string())[..5]).chars().map(without_words).collect()
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

//! What a request is about, and which requests a rule is for.

use std::ops::Range;

use http::{Method, Uri};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    /// A read of one object or of a list.
    Get,
    Watch,
    Create,
    Update,
    Patch,
    Delete,
}

impl Verb {
    pub fn writes(self) -> bool {
        !matches!(self, Self::Get | Self::Watch)
    }
}

/// Parts that the path lacks are empty; a create has no name, for one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    pub verb: Verb,
    pub path: String,
    pub namespace: String,
    /// The plural, such as `nodetasks`.
    pub resource: String,
    pub name: String,
    pub subresource: String,
}

impl Request {
    pub(super) fn new(method: &Method, uri: &Uri) -> Self {
        let mut query = uri.query().unwrap_or_default().split('&');
        let verb = match *method {
            Method::POST => Verb::Create,
            Method::PUT => Verb::Update,
            Method::PATCH => Verb::Patch,
            Method::DELETE => Verb::Delete,
            _ if query.any(|pair| matches!(pair, "watch=true" | "watch=1")) => Verb::Watch,
            _ => Verb::Get,
        };
        let segments: Vec<&str> = uri.path().split('/').skip(1).collect();
        let rest = match &segments[..] {
            ["api", _, rest @ ..] | ["apis", _, _, rest @ ..] => rest,
            _ => &[],
        };
        let (namespace, rest) = match rest {
            ["namespaces", _] | ["namespaces", _, "status" | "finalize"] => ("", rest),
            ["namespaces", namespace, rest @ ..] => (*namespace, rest),
            _ => ("", rest),
        };
        let [resource, name, subresource] = [0, 1, 2].map(|index| rest.get(index).unwrap_or(&"").to_string());
        Self { verb, path: uri.path().into(), namespace: namespace.into(), resource, name, subresource }
    }
}

type Test = std::sync::Arc<dyn Fn(&Request) -> bool + Send + Sync>;

/// A set of requests, narrowed step by step: `Match::writes().except("leases").nth(3)`.
#[derive(Clone)]
pub struct Match {
    tests: Vec<Test>,
    /// Which of the requests that pass the tests are meant, counted from 0.
    pub(super) turns: Range<usize>,
}

impl Match {
    pub fn all() -> Self {
        Self { tests: Vec::new(), turns: 0..usize::MAX }
    }

    pub fn writes() -> Self {
        Self::all().when(|request| request.verb.writes())
    }

    pub fn verb(verb: Verb) -> Self {
        Self::all().when(move |request| request.verb == verb)
    }

    /// Only those about this resource, named by its plural.
    pub fn of(self, resource: &'static str) -> Self {
        self.when(move |request| request.resource == resource)
    }

    pub fn except(self, resource: &'static str) -> Self {
        self.when(move |request| request.resource != resource)
    }

    pub fn when(mut self, test: impl Fn(&Request) -> bool + Send + Sync + 'static) -> Self {
        self.tests.push(std::sync::Arc::new(test));
        self
    }

    /// Only the `n`th, counted from 1 since the rule was made.
    pub fn nth(self, n: usize) -> Self {
        Self { turns: n.saturating_sub(1)..n, ..self }
    }

    /// Only the next `count`.
    pub fn first(self, count: usize) -> Self {
        Self { turns: 0..count, ..self }
    }

    /// All but the next `count`.
    pub fn after(self, count: usize) -> Self {
        Self { turns: count..usize::MAX, ..self }
    }

    /// Whether the request passes the tests, whatever its turn.
    pub fn covers(&self, request: &Request) -> bool {
        self.tests.iter().all(|test| test(request))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_split_as_the_api_server_splits_it() {
        for (path, parts) in [
            ("/apis/phasegate.dev/v1alpha1/nodetasks/a/status", ["", "nodetasks", "a", "status"]),
            ("/api/v1/namespaces/team/pods/web/eviction?dryRun=All", ["team", "pods", "web", "eviction"]),
            ("/api/v1/namespaces/team/pods", ["team", "pods", "", ""]),
            ("/api/v1/namespaces/team", ["", "namespaces", "team", ""]),
            ("/api/v1/namespaces/team/finalize", ["", "namespaces", "team", "finalize"]),
            ("/apis/apps/v1", ["", "", "", ""]),
            ("/readyz", ["", "", "", ""]),
        ] {
            let request = Request::new(&Method::GET, &path.parse().unwrap());
            assert_eq!([request.namespace, request.resource, request.name, request.subresource], parts, "{path}");
        }
    }
}

//! Which proxy the environment names for an API server, by the rules that kubectl follows.

use std::net::IpAddr;

use http::Uri;
use hyper_util::client::proxy::matcher::Matcher;

/// The proxy's URL, unless there is none or `server` is exempt.
pub fn from_environment(server: &Uri, variable: impl Fn(&str) -> Option<String>) -> Option<String> {
    let read = |name: &str| [name, &name.to_lowercase()].into_iter().filter_map(&variable).find(|it| !it.is_empty());
    let is_plain = server.scheme_str() == Some("http");
    let proxy = read(if is_plain { "HTTP_PROXY" } else { "HTTPS_PROXY" })?;
    let host = server.host()?.trim_matches(['[', ']']);
    let is_local = host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback());

    // The matcher knows domains, addresses and ranges. kubectl also takes a port, `*.` before a domain, and `*` for all.
    let port = format!(":{}", server.port_u16().unwrap_or(if is_plain { 80 } else { 443 }));
    let no_proxy = read("NO_PROXY").unwrap_or_default();
    let entries = no_proxy.split(',').map(str::trim).map(|entry| entry.strip_suffix(&port).unwrap_or(entry));
    let exempt: Vec<_> = entries.map(|entry| entry.trim_start_matches("*.").trim_matches(['[', ']'])).collect();
    let is_exempt = Matcher::builder().all("proxy").no(exempt.join(",")).build().intercept(server).is_none();
    (!is_local && !is_exempt && !exempt.contains(&"*")).then_some(proxy)
}

#[cfg(test)]
mod tests {
    use super::from_environment;

    fn is_proxied(server: &str, no_proxy: &str) -> bool {
        let variable = |name: &str| match name {
            "HTTPS_PROXY" => Some(String::new()),
            "https_proxy" => Some("proxy.example.com:3128".into()),
            "no_proxy" => Some(no_proxy.into()),
            _ => None,
        };
        from_environment(&server.parse().unwrap(), variable).is_some()
    }

    #[test]
    fn no_proxy_exempts_by_domain_address_range_and_port() {
        for no_proxy in ["example.com", ".example.com", "*.example.com", "a.org, api.example.com:6443,", "*"] {
            assert!(!is_proxied("https://api.example.com:6443", no_proxy), "{no_proxy}");
        }
        for no_proxy in ["", ",", "ample.com", "api.example.com:443", "10.0.0.0/8"] {
            assert!(is_proxied("https://api.example.com:6443", no_proxy), "{no_proxy}");
        }
        for (server, no_proxy) in [("10.96.0.1", "10.96.0.0/12"), ("10.96.0.1", "*"), ("[fd00::1]", "[fd00::1]:443")] {
            assert!(!is_proxied(&format!("https://{server}"), no_proxy), "{no_proxy}");
        }
    }

    #[test]
    fn loopback_and_plain_http_never_use_the_https_proxy() {
        for server in ["https://localhost:6443", "https://127.0.0.1:6443", "https://[::1]", "http://api.example.com"] {
            assert!(!is_proxied(server, ""), "{server}");
        }
    }

    #[test]
    fn a_fuzzed_no_proxy_exempts_only_what_one_of_its_entries_does() {
        let examples =
            ["*.example.com,10.0.0.0/8,[fd00::1]:443", "api.example.com:6443, 10.96.0.1,fd00::/8", "a.org,*"];
        let servers = ["https://api.example.com:6443", "https://10.96.0.1", "https://[fd00::1]"];
        phasegate_fuzz::text(&examples, |no_proxy| {
            let proxied = servers.map(|server| is_proxied(server, no_proxy));
            assert_eq!(proxied, servers.map(|server| no_proxy.split(',').all(|entry| is_proxied(server, entry))));
            !proxied[0]
        });
    }
}

//! Where keys come from, and where they must never go.

use super::*;
use crate::fake_provider::{APIS, raw};

#[test]
fn a_key_is_read_from_dot_env_and_the_environment_outranks_it() {
    let desk = Desk::new(clerk);
    desk.project.write(".env", format!("# local\nFAKE_URL={}\nexport FAKE_KEY=\"from-the-file\"\n", desk.server.url));
    desk.project.run("run --scenario order").exits(0);
    desk.run_order().exits(0);
    let requests = desk.server.requests();
    assert_eq!(requests[0].header("authorization"), Some("Bearer from-the-file"));
    assert_eq!(requests[2].header("authorization"), Some(&*format!("Bearer {KEY}")));
    desk.project.write(".env", "FAKE_KEY from-the-file\n");
    desk.project.run("run").exits(3).says(".env:1 is not NAME=value").never_says("from-the-file");
}

#[test]
fn a_vendors_key_is_not_sent_to_another_address_unless_the_pack_names_it() {
    let desk = Desk::new(clerk);
    desk.project.edit("pack.yaml", "    key_env: FAKE_KEY\n", "");
    desk.project.run_with("run", &[("FAKE_URL", &desk.server.url), ("OPENAI_API_KEY", KEY)]).exits(0);
    assert!(desk.server.requests().iter().all(|request| request.header("authorization").is_none()));
    desk.project.edit("pack.yaml", "${FAKE_URL}", "https://api.openai.com/v1/");
    desk.project.run("run --offline").exits(2).says("OPENAI_API_KEY is not set");
}

#[test]
fn a_key_written_in_place_of_its_variable_is_refused_and_not_shown() {
    for key in ["sk-abc123def456", "gsk_a1B2c3D4e5F6g7H8i9J0k1L2"] {
        let desk = Desk::new(clerk);
        desk.project.edit("pack.yaml", "FAKE_KEY", key);
        desk.run("run").exits(2).says("the name of an environment variable").never_says(key);
    }
}

#[test]
fn a_key_that_a_server_echoes_reaches_no_output() {
    let spellings = [KEY.to_owned(), KEY.replace('/', r"\/").replace('=', r"\u003d"), KEY.replace('/', "%2F")];
    let echo = spellings.join(" and ") + " and written-in-the-pack";
    for api in APIS {
        let refusal = format!(r#"{{"error": {{"message": "bad key {echo}"}}}}"#);
        let mut desk = Desk::on(api, move |_| Answer::Raw(401, Vec::new(), refusal.clone()));
        desk.configure("headers: {X-Proxy-Token: Bearer written-in-the-pack}");
        let check = |desk: &Desk, finished: Finished| {
            let texts = REPORTS.map(|report| desk.project.read(report)).join("") + finished.text.as_str();
            assert!(texts.contains("[secret] and [secret] and [secret] and [secret]"), "{}", finished.text);
            assert!(!texts.contains("test-key") && !texts.contains("written-in"), "{}", finished.text);
        };
        check(&desk, desk.run(&format!("run {ALL_REPORTS}")).exits(3).says("HTTP 401: bad key"));
        let echo = echo.clone();
        desk.server = FakeProvider::start(move |request| match request.follows_a_call() {
            true => say(format!("delivered, {echo}")),
            false => call("lookup", json!({"id": echo})),
        });
        check(&desk, desk.run(&format!("run --scenario order {ALL_REPORTS}")).exits(0));
        desk.run("record --scenario order").exits(0);
        assert!(!desk.project.read(ORDER_RECORDING).contains("test-key"));
    }
}

#[test]
fn a_redirect_is_not_followed() {
    let elsewhere = FakeProvider::start(|_| raw(200, json!({})));
    let url = elsewhere.url.clone();
    let desk = Desk::new(move |_| Answer::Raw(307, vec![("location", url.clone())], String::new()));
    desk.run_order().exits(3).says("HTTP 307");
    assert!(elsewhere.requests().is_empty());
}

#[test]
fn an_error_does_not_quote_a_key_that_is_written_on_its_line() {
    for setting in ["api_key: a1B2c3D4e5", "key: sk-proj-a1B2c3D4e5F6g7H8i9J0"] {
        let desk = Desk::new(clerk);
        desk.configure(setting);
        desk.run("run").exits(2).says("pack.yaml:22").never_says("a1B2");
    }
}

#[test]
fn a_bad_line_in_an_env_file_is_an_error_at_that_line_and_no_skip() {
    let desk = Desk::new(clerk);
    desk.project.write(".env", format!("FAKE_URL={}\rAPP_NAME=\"My Shop\rFAKE_KEY={KEY}\r", desk.server.url));
    desk.project.run("run").exits(3).says(".env:2 is not NAME=value").never_says("Shop");
    desk.project.edit(".env", "\"", "");
    desk.project.run("run --deny-skips").exits(0);
}

"""Secrets go and talk of them stays, in any syntax, and in what is stored already."""

import re
import subprocess
import sys
import tracemalloc
import uuid
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from abhimem.capture import archive
from abhimem.core import rows
from abhimem.core.database import Database
from abhimem.core.records import Learning, Turn
from abhimem.integrations import obsidian_inbox
from abhimem.learn import catch_up
from abhimem.migrations import redact_again
from abhimem.privacy import tombstones
from abhimem.privacy.redact import GAP, MARK, SECRETS, redact
from tests.helpers import eventually, files_holding, worker_is_done

CORE = "zq7x4k9w2m8v5b3n"  # keys are built from this, so that no scanner takes them for a leak
HEX = "0a1b2c3d" * 4
PREFIXES = """sk-ant-api03- sk-svcacct- rk_prod_ ghp_ glrt- gldt- xoxb-1- xoxe.xoxp-1- hf_ hvb.
    shppa_ sntryu_ glsa_ pscale_pw_ dp.pt. PMAK- ATATT3 pul- rubygems_ sq0atp- sha256~ fo1_"""
# § stands for the secret.
SAMPLES = {
    "private key": [f"-----BEGIN RSA PRIVATE {'KEY'}-----\n§\n-----END RSA PRIVATE KEY-----"],
    "provider key": [f"{prefix}§§§" for prefix in PREFIXES.split()],
    "Telegram token": ["https://api.telegram.org/bot123456789:AA§§/getMe"],
    "webhook": [f"https://hooks.slack.com/{kind}/T0/B0/§" for kind in ("services", "triggers")],
    "JWT": ["eyJhbGciOi.§.sig"],
    "password hash": ["admin:$2b$12$§§"],
    "long random string": ["aB3dE6gH9jK2mN5pQ8sT1vW4§"],
    "password in a URL": [
        *("postgres://app:§@db/shop", "redis://:p@§/x@db:6379", "smtp://bot@example.com:§@host"),
    ],
    "token in a URL": ["https://§abcd@host/repo"],
    "password in a DSN": ["app:§@tcp(db:3306)/shop", "jdbc:oracle:thin:app/§@db"],
    ".pgpass": ["db.example.com:5432:shop:app:§"],
    ".netrc": ["machine example.com\n  login app\n  password §"],
    "cookie": ["Cookie: theme=dark; id=§", "curl -b 'sessionid=§'"],
    "authorization": ["Authorization: Basic §", "Bearer §"],
    "signed authorization": ['Authorization: Digest username="app", response="§"'],
    "password for a known command": [
        *("mysql -u root -p§", "mongosh -p §", "sqlcmd -P §", "docker login -p §"),
        *("redis-cli -h db -a §", "htpasswd -bc users admin §", "CREATE USER a IDENTIFIED BY '§'"),
    ],
    "password after a user's flag": ["cqlsh -u app -p §"],
    "user and password for curl": ["curl -u me:§", "curl -s \\\n  -u 'admin:§'"],
    "user and password in one flag": ["http -a me:§", "smbclient //nas/share -U me%§"],
    "piped password": ["echo § | docker login --password-stdin", "echo 'root:§' | chpasswd"],
    "password after a user, in a call": ['auth=("me", "§")', 'getConnection(url, "root", "§")'],
    "password after a user, in prose": ["the creds are admin / §", "user admin pass §"],
    "password before its name": ["use § as the password"],
    "sentence in another language": [
        *(
            "Kennwort vom alten Router ist §",
            "a senha do painel é §",
            "пароль для тестовой базы — §",
        ),
    ],
    "block": ["password: >-\n  §"],
    "assignment": [
        *("DB_PASSWORD_PRIMARY=§", "API_KEY_OPENWEATHER=§", "SECRET_KEY_V2=§", "DBPASS=§"),
        *("**Password:** §", "DB_PASSWORD_PROD=a(§", 'password: str = "§"', "pwd=§"),
        *('env["API_KEY_2"] = "§"', '{"auth":"§"}', "password: 'a b §'", '"authorization": "§"'),
        *("${DB_PASSWORD:-§}", "//registry.example.com/:_authToken=§", '{\\"password\\":\\"§\\"}'),
    ],
    "name and value": [
        *('{"name":"DB_PASSWORD","value":"§"}', '<add key="DbPassword" value="§"/>'),
        *("name: DB_PASSWORD\n  value: §", 'variable "db_password" {\n  default = "§"\n}'),
    ],
    "element": ["<password>§</password>", "<key>ApiKey</key>\n<string>§</string>"],
    "constant": ["define('DB_PASSWORD', '§')"],
    "argument": ['source.setPassword("§")', "process.env.API_KEY || '§'", 'pw := []byte("§")'],
    "sentence": ["my password is §", "the password for the db is §", "the api key is §"],
    "label": ["Password for staging: §", "| password | § |", "Password:\n§", "密码是§"],
    "flag or directive": [
        *("app --db-password §", "app --client-secret §", "use password § for staging"),
        *("ENV DB_PASSWORD §", "CREATE USER a WITH PASSWORD '§'", "requirepass §"),
    ],
}
ALL_SAMPLES = [text.replace("§", CORE) for group in SAMPLES.values() for text in group]
ALL_SAMPLES += [f"<private>a <private>b</private>\n\n{CORE}</private>"]


@pytest.mark.parametrize("name", SECRETS)
def test_each_kind_of_secret_has_samples_that_its_pattern_matches(name):
    for sample in SAMPLES[name]:
        text = sample.replace("§", CORE)
        starts = (re.compile(SECRETS[name].pattern, re.X).match(text, n) for n in range(len(text)))
        assert any(match and CORE in match["it"] for match in starts), text
        assert CORE not in redact(text)


@pytest.mark.parametrize("key", ["SK" + HEX, HEX + "-us12", "ABIA" + CORE.upper(), "key-" + HEX])
def test_a_key_of_a_fixed_length_needs_no_name(key):
    assert redact(f"try {key} now") == f"try {MARK} now"


@pytest.mark.parametrize("secret", ["Summer.Time", "Tr0ub4dor&3", "sunshine", "Blue(Sky)77"])
def test_a_chosen_password_goes_whole_and_alone(secret):
    for text in (
        *("password: §\nuser: app", "PGPASSWORD=§ psql", "Server=db;Pwd=§;User Id=sa"),
        *("/login?password=§&next=home", '{"password":"§","id":1}', "The wifi password is §."),
        *("password: |\n  §\nuser: app", "app --db-password § --debug", "curl -u 'me:§' host"),
    ):
        assert redact(text.replace("§", secret)) == text.replace("§", MARK)


def test_a_passphrase_and_an_unclosed_private_tag_go_whole():
    assert redact("my password is correct horse battery, ok") == f"my password is {MARK}, ok"
    assert redact("APP_PASSWORD=abcd efgh ijkl mnop ./run") == f"APP_PASSWORD={MARK} ./run"
    assert redact(f"API_KEY={CORE * 100} ./run") == f"API_KEY={MARK} ./run"
    assert redact("a <PRIVATE>b\nc") == f"a {MARK}"


@given(st.text(), st.sampled_from(ALL_SAMPLES), st.text())
def test_a_secret_is_redacted_whatever_surrounds_it(before, secret, after):
    assert CORE not in redact(f"İ{before}\n{secret}\n{after}")


@given(st.lists(st.sampled_from([*ALL_SAMPLES, *" \n\"':=,", "password", " is ", "tiger", MARK])))
def test_redacting_twice_changes_no_more(pieces):
    once = redact("".join(pieces))
    assert redact(once) == once


def test_a_secret_is_found_across_any_line_of_a_long_text():
    key = SAMPLES["private key"][0].replace("§", "§\n" * 5000)
    text = "- name: DB_PASSWORD\n  value: §\n" * 3000 + key + "\nthe end"
    expected = f"- name: DB_PASSWORD\n  value: {MARK}\n" * 3000 + MARK + "\nthe end"
    assert redact(text.replace("§", CORE)) == expected


INNOCENT = f"""
commit 9fceb02d0ae598e95dc970b74767f19372d61af8 fixes the token bug
session_id: {uuid.UUID(int=2**127 // 3)} key={uuid.UUID(int=2**127 // 3)}
/Users/dev/Projects/Shop2024/src/components/CheckoutFormV2/index.tsx
src/main/java/com/acme/AbstractSingletonProxyFactoryBean2
http://localhost:8080/users/@me and git@github.com:acme/shop.git
max_tokens=4096, token: str, password = input(), PASSWORD=$DB_PASSWORD, PWD=/home/dev
def login(user, password: str): connect(password=password, secret=req.body.secret)
SORT_KEY=created_at MAX_TOKEN=4096 postgres://app:${{DB_PASSWORD}}@db
The password is managed by Vault. Wrap it in `<private>` tags. The first pass: parse it.
the password is stored as a hash; use sk-learn and task-runner-config
The DB password is fetched from AWS Secrets Manager.
The password is case sensitive. The password is base64-encoded. The password is wrong!
The partition key is tenant_id_region_2024. The signing key is RSA-4096.
The secret is patience. The password is in 1Password.
existingSecret: postgres-auth
docker run --user postgres:postgres -u node:staff -p 8080:80 app
psql -U app -p 5432; mysql -u root -p shop
DB_PASSWORD_FILE=db2.txt PASSWORD_MIN_LENGTH=1024 BYPASS=cache
API_KEY=your_api_key_here OPENAI_API_KEY=sk-ant-api03-... TOKEN=<token> password: ********
"password": "Enter your password", "secret": "string", "jsonwebtoken": "^9.0.2"
password: hashedPassword, token: user?.token, secret: z.string().min(8)
password = models.CharField(max_length=128)
<input type="password" name="password" placeholder="Password" />
headers = {{"Authorization": f"Bearer {{token}}"}}
src/auth.ts:42:10 --- PASS: TestLogin2
arn:aws:secretsmanager:us-east-1:123456789012:secret:prod/db-AbC123
Use the --password flag. Cookie: theme=dark
| second pass | #459 |
"""


@pytest.mark.parametrize("text", INNOCENT.strip().splitlines())
def test_hashes_paths_code_and_talk_of_secrets_are_left_alone(text):
    assert redact(text) == text


def test_redaction_finishes_on_input_made_to_backtrack():
    """Anything quadratic would take minutes on these."""
    units = ["a", "a ", "://", "://a:", "eyJ", "sk-", "<private>", "password=", "password is "]
    units += ["key is a", 'pass="', "-----BEGIN PRIVATE KEY", "mysql ", "curl ", "bearer "]
    units += ["cookie:", "cookie:a=", "A1-", "token=a.", "key", ":5432:", "$2b$", "a@tcp("]
    units += [f"pw: {unit * 40}% " for unit in ("a_", "A_", "a.a_a", "a-", "Aa")]
    script = (
        f"import abhimem.privacy.redact as r\nfor u in {units}: r.redact(u * (30_000 // len(u)))"
    )
    assert subprocess.run([sys.executable, "-c", script], timeout=30).returncode == 0


def test_a_long_log_is_never_copied_whole():
    log = "2024-05-01 12:00:00 INFO GET /orders 200 in 12 ms\n" * 20_000
    tracemalloc.start()
    try:
        redact(log)
        assert tracemalloc.get_traced_memory()[1] < len(log) / 2
    finally:
        tracemalloc.stop()


def test_a_heading_can_make_a_notes_item_a_secret(tmp_path):
    note = tmp_path / "note.md"
    note.write_text("# Staging password\n\n- hunter2!\n- Rotated every month\n")
    kept = [f"Staging password: {MARK}", "Staging password: Rotated every month"]
    assert obsidian_inbox.read_note(note).memories == kept


STORED = f"We deploy with DBPASS={CORE} on staging."


def plant(db, text, key, kind="message", source="claude"):
    """As an older release left it."""
    db.run("DELETE FROM meta WHERE name = ?", redact_again.PASSED)
    fields = {"session": "s", "role": "user"} if kind == "message" else {"category": "general"}
    return rows.add(db, key=key, kind=kind, text=text, source=source, said_at=1, **fields)


def test_what_is_stored_is_redacted_again_and_leaves_no_bytes(memory, context, home):
    db = context.db
    assert not redact_again.is_owed(db)
    fact = plant(db, STORED, "fact", "fact", source=f"DBPASS={CORE}")
    quoted = plant(db, "We deploy on Fridays.", "quoted", "fact")
    witness = {"key": "w", "fact": quoted, "origin": "user", "said_at": 1, "quote": STORED}
    db.insert("witnesses", witness)
    plant(db, STORED, "message")
    catch_up.tidy(context, copy=True)
    assert {"facts.jsonl", "MEMORY.md"} <= set(files_holding(home / ".abhimem", CORE))
    db.run("UPDATE records SET changed_at = 7")
    assert redact_again.is_owed(db)
    redact_again.step(db)
    assert not redact_again.is_owed(db)
    assert rows.get(db, [fact])[0].text == STORED.replace(CORE, MARK)
    assert db.column("SELECT DISTINCT changed_at FROM records") == [7]
    catch_up.tidy(context)
    assert not files_holding(home / ".abhimem", CORE)


def test_the_pass_goes_on_from_where_it_stopped(offline, context):
    db = context.db
    with db.writing():
        for number in range(300):
            plant(db, STORED, str(number))
    left = f"SELECT count(*) FROM records WHERE text LIKE '%{CORE}%'"
    redact_again.step(db)
    assert 0 < db.value(left) < 300 and redact_again.is_owed(db)
    with closing(Database(db.path.parent)) as reopened:
        redact_again.step(reopened)
    assert db.value(left) == 0 and not redact_again.is_owed(db)


def test_words_that_were_cut_stay_out_though_the_message_has_a_new_length(offline, context):
    db, quote = context.db, "Our cluster is called zanzibar."
    said = f"{STORED} {quote}"
    record = plant(db, said.replace(quote, GAP), "a key")
    tombstones.add_cut(db, "a key", said, quote)
    redact_again.step(db)
    assert rows.get(db, [record])[0].text == f"{redact(STORED)} {GAP}"
    rows.delete(db, [record])  # as when only the daily copy is restored
    turn = Turn(key="a key", role="user", text=redact(said), session="s", said_at=1, folder=None)
    archive.add(db, turn, None, "claude", Learning.DONE)
    assert not db.value("SELECT 1 FROM records WHERE text LIKE '%zanzibar%'")


def test_after_an_upgrade_the_sweep_has_what_is_stored_redacted(vault, offline, context, home):
    db = context.db
    assert not redact_again.is_owed(db) and offline.remember("Staging is on heron.")
    assert not redact_again.is_owed(db)
    rows.update(db, offline.list()[0].id, text="Staging takes DBPASS=zanzibar99 for now.")
    db.run("DELETE FROM meta WHERE name = ?", redact_again.PASSED)
    catch_up.sweep(context)
    eventually(lambda: not redact_again.is_owed(db) and worker_is_done())
    assert "DBPASS=[redacted]" in offline.list()[0].text and not files_holding(home, "zanzibar")

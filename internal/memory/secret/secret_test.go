package secret

import (
	"strings"
	"testing"
)

// Made up, and joined at run time so that scanners do not take them for leaks.
const drawn = "q7Zt4Lm9Xw2Rb8Kc5Vn3Hd6Jf1Gs0YpA"

func TestSecretsAreFound(t *testing.T) {
	for _, text := range []string{
		"Call it with sk-" + drawn,
		"sk-proj-" + "abcdefghijklmnopqrstuvwxyz",
		"sk-ant-api03-" + drawn,
		"ghp_" + drawn + "abcd",
		"AKIA" + "Q7ZT4LM9XW2RB8KC",
		"AIza" + drawn + "abc",
		"xoxb-" + "1234567890-" + drawn,
		"post to https://hooks.slack.com/services/" + "T0000/B0000/" + drawn,
		"-----BEGIN OPENSSH " + "PRIVATE KEY-----",
		"eyJ" + drawn + ".eyJ" + drawn + "." + drawn,
		"Connect to postgres://report:hunter2@db.internal/sales",
		"redis://:swordfish@cache:6379",
		"postgres://app:s3cr3t-pass@db/app",
		"report:swordfish@tcp(db:3306)/sales",
		"Server=db;User Id=sa;Password=swordfish;",
		"PGPASSWORD=swordfish psql",
		"DB_PASS=swordfish",
		`{"password": "swordfish"}`,
		`{\"password\":\"swordfish\"}`,
		`connect(password="correct-horse-battery")`,
		"password: hunter2",
		"password: 12345678",
		"The password is hunter2.",
		"The password for the sales database is Tr0ub4dor&3",
		"Log in with password P@ssword!x",
		"CREATE USER r IDENTIFIED BY 'swordfish'",
		"Authorization: Bearer " + drawn,
		"Authorization: Basic cmVwb3J0Omh1bnRlcjI=",
		"api_key = '9f86d081884c7d659a2feaa0c55ad015'",
		"The API key is " + drawn,
		"aws_secret_access_key=" + drawn + "/K7MDENG",
		"https://example.test/export?token=" + drawn + "&page=2",
		"https://example.test/blob?sv=1&sig=" + drawn,
		"password=$DB_PASSWORD, or else password=hunter2",
	} {
		if kind, found := Find(text); !found || strings.Contains(text, kind) {
			t.Errorf("Find(%q) = %q, %v; want a kind that quotes nothing", text, kind, found)
		}
	}
}

func TestNamingASecretIsAllowed(t *testing.T) {
	for _, text := range []string{
		"Use the connection named warehouse-prod.",
		"The password is in the environment variable DB_PASSWORD.",
		"The password is stored in Vault at secret/data/sales-v2.",
		"Read the API key from $OPENAI_API_KEY; never print the token.",
		"password: ask the data team",
		"Password: required. Token: optional.",
		"password=${DB_PASSWORD}", "password=$DB_PASSWORD", "password=$password", "password={{ db_password }}",
		"password=<your password>", "password=********", "password: PGPASSWORD", "password: DB_PASSWORD_V2",
		"postgres://report:${PGPASSWORD}@db.internal/sales",
		"postgres://user:password@host/db",
		"postgres://report@db.internal:5432/sales",
		"http://localhost:8080?mail=a@example.test",
		`connect(password=os.environ["DB_PASSWORD"], token=get_token())`,
		"connect(user=user, password=password)",
		"connect(password=cfg.db_password)",
		`secret_name = "prod/warehouse-v2"`,
		"secret: prod/warehouse-v2",
		"Authorization: Bearer $TOKEN", "Authorization: Bearer YOUR_API_TOKEN",
		"Use bearer authentication.",
		"Each customer is identified by 'customer_id'.",
		"Read arn:aws:secretsmanager:eu-west-1:123456789012:secret:warehouse-a1B2c3 at start.",
		"load(passphrase=passphrase)",
		"See [private key export](docs/exportPKCS8.md).",
		"api_key: SALES_API_KEY_2",
		"api_key: op://finance/stripe/key2024",
		"max_token=128000000000",
		"token = accessTokenFromTheVault",
		"The password is argon2id hashed; the token is base64-encoded.",
		"Each password is 12-character or longer.",
		"Join on the key customer_id; the primary key is order_id_2024.",
		"Use a sk-learn-compatible-estimator and the task-scheduler-configuration-v2.",
		"Pin commit 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b and tenant 123e4567-e89b-12d3-a456-426614174000.",
		"Region ASIAPACIFICWHOLESALE is reported apart.",
		"Keys look like sk-xxxxxxxxxxxxxxxxxxxxxxxx.",
		"Use hf_hub_download_with_retries.",
		"Run it in PWD=/srv/reports.",
		`<input type="password" name="pwd">`,
	} {
		if kind, found := Find(text); found {
			t.Errorf("Find(%q) = %q, want nothing", text, kind)
		}
	}
}

func FuzzASecretIsFoundWhateverPrecedesIt(f *testing.F) {
	f.Add("password=")
	f.Add("://a:\xff")
	f.Fuzz(func(t *testing.T, before string) {
		if _, found := Find(before + "\nsk-" + drawn); !found {
			t.Errorf("%q hides a key", before)
		}
	})
}

"""What people forbid in words rather than by a command's name, and the commands that do it."""

import re

_THE = r"(?:(?:the|a|an|any|my|our|new|local|all(?:\ the)?)\ )*"
_RUN = r"(?:run(?:ning|s)?|execut\w+|kick(?:ing)?\ off|trigger\w*)"
_START = rf"(?:{_RUN}|(?:re)?start\w*|launch\w*|(?:spin|fir|bring|boot)\w*\ up)"
_MAKE = r"(?:mak\w+|creat\w+|do|doing|open\w*)"
_CHANGES = rf"(?:\ {_THE}(?:changes|code|anything|things|stuff|work|commits))?"
_PUSH = r"(?:git\ )?push(?:es|ing)?"
_FORCE_PUSH = (
    rf"(?:(?:do|use|using)\ {_THE})?(?:git\ )?force[\ -]?push(?:es|ing)?|push\ with\ force"
)
_BRANCH = r"""(?:\ (?:directly|straight))?\ (?:(?:in|on)?to|on)\ (?:the\ )?`?(?:origin[/\ ])?
    (?P<branch>main|master|develop|trunk|production|prod|release|staging)`?(?:\ branch)?"""
_FORCE = "--force*"

_TABLE = {
    rf"{_FORCE_PUSH}": [f"git push {_FORCE}"],
    rf"(?:{_FORCE_PUSH}){_BRANCH}": [f"git push {{branch}} {_FORCE}"],
    rf"(?:direct\ )?{_PUSH}{_CHANGES}{_BRANCH}": ["git push {branch}"],
    rf"{_PUSH}{_CHANGES}(?:\ to\ {_THE}(?:remote|origin|github|gitlab|git))?": ["git push"],
    rf"(?:auto[\ -]?)?commit(?:s|ting)?{_CHANGES}(?:\ to\ git)?": ["git commit"],
    rf"{_MAKE}\ {_THE}(?:git\ )?commits?": ["git commit"],
    rf"amend(?:ing)?(?:\ {_THE}commits?)?": ["git commit --amend"],
    r"rebas(?:e|es|ing)": ["git rebase", "git pull --rebase"],
    rf"stash(?:ing)?{_CHANGES}": ["git stash"],
    r"cherry[\ -]?pick(?:s|ing)?": ["git cherry-pick"],
    rf"(?:do\ {_THE})?(?:git\ )?(?:hard[\ -]resets?|reset\ (?:--)?hard)": ["git reset --hard"],
    r"(?:stag(?:e|ing)|git\ add)\ (?:everything|all(?:\ files)?)": ["git add .", "git add --all"],
    rf"(?:skip|bypass)\w*\ {_THE}(?:(?:git|(?:pre-?)?commit|pre-push)\ )*(?:hooks?|pre-?commit)": [
        "git --no-verify"
    ],
    rf"{_MAKE}\ {_THE}branch(?:es)?": ["git checkout -b", "git switch -c"],
    rf"{_MAKE}\ {_THE}(?:prs?|pull\ requests?)": ["gh pr create"],
    rf"merg(?:e|ing)\ {_THE}(?:prs?|pull\ requests?)": ["gh pr merge"],
    rf"""{_START}\ {_THE}(?:[\w.]+\ (?=dev))?
        (?:(?:dev|development|web|backend|frontend)[\ -])?
        (?:servers?|app|application)""": [
        "RUN dev|dev:*|start|start:*|serve|server|s|phx.server",
        "vite|next|nuxt|astro|ng|expo|fastapi|hugo|jekyll|artisan dev|start|serve|server",
        "manage.py runserver",
        "flask|streamlit run",
        "uvicorn|gunicorn|nodemon|http.server",
    ],
    rf"""(?:{_RUN}|apply\w*)\ {_THE}
        (?:(?:db|database|schema|django|prisma|alembic|rails)\ )?migrations?
        |migrate(?:\ the\ (?:db|database))?""": [
        "RUN migrate|migrate:*|*:migrate|*-migrate|ecto.migrate|migration:run",
        "manage.py|django-admin|artisan|knex|sequelize|sequelize-cli|flyway|drizzle-kit|prisma"
        " migrate|migrate:*|db:migrate",
        "alembic upgrade|downgrade",
        "flask db upgrade",
        "diesel|sqlx migration|migrate run",
        "dotnet ef database update",
    ],
    rf"{_RUN}\ {_THE}(?:tests|test\ suite)": [
        "RUN test|test:*",
        "pytest|jest|vitest|rspec|phpunit",
        "go|cargo|dotnet|mvn|gradle|gradlew|flutter test",
    ],
    rf"{_RUN}\ {_THE}(?:e2e|end-to-end)(?:\ (?:tests|suite))?": [
        "RUN *e2e*",
        "playwright test",
        "cypress run",
    ],
    rf"{_RUN}\ {_THE}builds?|build\ the\ (?:app|project)": [
        "RUN build",
        "next|vite|go|cargo|dotnet|gradle|gradlew|flutter build",
    ],
    rf"deploy(?:s|ing)?{_CHANGES}|{_RUN}\ {_THE}deploy(?:s|ments?)?": [
        "RUN deploy|deploy:*",
        "fly|flyctl|vercel|netlify|wrangler|firebase|serverless|cdk|sam deploy",
        "deploy.sh",
    ],
    rf"publish(?:ing)?(?:\ {_THE}(?:packages?|crates?|anything))?": [
        "npm|pnpm|yarn|bun|cargo|poetry|uv publish",
        "twine upload",
    ],
    rf"install(?:ing)?\ (?:{_THE}\w+\ globally|global\ packages)": [
        "npm|pnpm|bun install|add --global",
        "yarn global add",
    ],
    rf"(?:{_RUN}|do|install)\ (?:anything|commands|things|stuff)\ (?:with\ sudo|as\ root)": [
        "sudo"
    ],
}
_PATTERNS = [(re.compile(words, re.I | re.X), commands) for words, commands in _TABLE.items()]


def commands_for(phrase: str) -> list[str]:
    """
    >>> commands_for("push directly to main"), commands_for("push secrets")
    (['git push main'], [])
    """
    for pattern, commands in _PATTERNS:
        if found := pattern.fullmatch(phrase):
            return [command.format(**found.groupdict()) for command in commands]
    return []

"""When jobs are due. It registers its own command and tool with `chat`."""

from dsh_telegram.chat.router import Router
from dsh_telegram.chat.services import Services
from dsh_telegram.schedule.commands import JobCommands
from dsh_telegram.schedule.scheduler import Scheduler
from dsh_telegram.schedule.tool import job_tool


def install(services: Services, router: Router) -> None:
    scheduler = Scheduler(services, router.conversation)
    commands = JobCommands(services, scheduler)
    router.menu.commands["jobs"] = commands.list_jobs
    router.actions |= commands.actions
    tool = job_tool(services, scheduler, router.conversation)
    services.tools[tool.name] = tool
    services.job_role = scheduler.role
    services.tasks.create_task(scheduler.run())

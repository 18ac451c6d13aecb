#include "exec/doctor.h"
#include "exec/exec.h"
#include "exec/stage.h"

static int dispatch(struct invocation *call, struct error *why)
{
	switch (call->command) {
	case EXEC_STATUS:
		return exec_status(call, why);
	case EXEC_DOCTOR:
		return exec_doctor(call, why);
	case EXEC_LOGIN:
		return exec_login(call, why);
	case EXEC_LOGOUT:
		return exec_logout(call, why);
	default:
		return exec_pipeline(call, NULL);
	}
}

int main(int argc, char **argv)
{
	AUTO(invocation_release) struct invocation call;
	struct error why;

	(void)argc;
	stages_prepare();
	int status = invocation_read(&call, argv, &why);

	if (status > 0)
		return EXIT_DONE;
	if (status == 0)
		status = dispatch(&call, &why);
	return status < 0 ? exec_pipeline(&call, &why) : status;
}

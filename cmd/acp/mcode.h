/* Steering and the queue, with the methods, parameters and results of mcode's ACP extension. */
#pragma once

#include "acp/session.h"

session_handler mcode_steer, mcode_queue_list, mcode_queue_enqueue, mcode_queue_update,
	mcode_queue_delete, mcode_queue_steer;

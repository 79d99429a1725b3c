turns: [{user: Hello., model: [say: Hello.]}]
